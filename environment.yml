# conda env create -f environment.yml && conda activate wristlab && wristlab start
# The libraries come through pip: conda-forge's nbgrader can lag behind JupyterLab.
name: wristlab
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
