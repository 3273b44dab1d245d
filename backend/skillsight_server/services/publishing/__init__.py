"""Publishes results to students, and exports gradebooks.

publications    the one fit of an assessment that students see
term_links      secret links that resolve to the published fit
link_listing    the counts and pages of students with a link
linked_reports  the report that a term link shows
lms_accounts    a student's identifiers in Canvas and Moodle
gradebooks      the CSV files that Canvas and Moodle import
"""
