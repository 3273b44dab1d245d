"""Assessments, from an upload to an enqueued fit.

catalogue         creates, lists and renames assessments
mappings          reads an upload's tables by the roles of their columns and rows
mapping_drafts    uploads whose mapping can still be changed
saved_mappings    each user's mappings, for their next files
quizzes           an assessment's uploads, and their combined Dataset
previews          the bounded summary of an upload
tagging           the editable Q-matrix
tagging_storage   the stored form of the tagging
retagging         remaps the tagging when a re-import renumbers items
skills            edits, imports and copies the tagging
suggestions       the review of suggested Q-matrix changes
fits              enqueues, lists and deletes fits
fit_labels        the differences between the fits of an assessment
scoring           scores students against a calibration
marking_recovery  the markings of fits that were stored without them
staleness         detects changes to the inputs of a fit
"""
