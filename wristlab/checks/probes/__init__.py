"""Drivers and measures for exercises whose answer is not plain data, one module a chapter.

Students install this package, so nothing here may hold an answer or a hidden case.
"""
