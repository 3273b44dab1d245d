"""Course-level data of an assessment: the roster, the skill list and the question bank.

roster_views    pages of students, classes and proposed pairs
roster_editing  changes a student or a class's teacher, and pairs or unpairs students
roster_import   merges a roster file into the roster
skill_list      imports and reorders the skills
copying         copies a course without its students
question_bank   tags a quiz from the course that was copied
"""
