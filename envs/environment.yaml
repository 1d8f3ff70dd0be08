# One environment for Snakemake and every job. From a clone:
#   conda env create -f envs/environment.yaml
name: optatlas
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      # Paths start at this file's folder.
      - --constraint constraints.txt
      - --editable ..
