# repo2docker reads this before it copies the course, so postBuild installs the libraries.
name: wristlab
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
