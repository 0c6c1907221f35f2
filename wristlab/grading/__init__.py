"""Grading: from nbgrader's `submitted/` folders to its gradebook, feedback and a CSV.

`batch` is the way in. For each submission it calls `submission` (find and read the notebooks),
`rebuild` (set the student's cells in the master), `marking` (run each test, by a `plan`, in a
`session` with a kernel from `supervisor`) and `gradebook`. Only `forkserver`, `sandbox` and
`kernel` run beside students' code.
"""
