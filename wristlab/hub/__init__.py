"""A JupyterHub for one class on one Linux machine; see docs/jupyterhub.md.

Root runs `site` (the folder), `accounts`, `installation` and `config`. `server` and `exchange`
run as the students and as the course's own account.
"""
