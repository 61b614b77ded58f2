"""The statistics of a check: which rows are worth reviewing, and what is wrong with each.

``audit`` needs only this: ``Judges.fit`` learns from a ``CheckedTable``, ``Judges.score`` gives its
``Scores``, and ``suspects`` turns those into lines of data.
"""
