"""The stable internal id of each student.

index            the student id of every uploaded row, for an assessment and for each fit
aliases          the names, emails and export ids of those rows
lookup           from an alias to all rows of one student
notes            redaction of the free text around an uploaded table
roster           the students whom the user imported, edited or paired
roster_matching  from a row of a file to its roster entry
resolution       applies the roster's labels, names, classes and teachers to responses
directory        the derived table with one row for each student
snapshots        from a student in a link or an earlier fit to the current student
proposals        pairs of students who are probably one person
"""
