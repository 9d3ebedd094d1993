# conda env create -f environment.yml && conda activate rlcourse && python run.py --no-venv
# binder/environment.yml is the same list.
name: rlcourse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - anywidget>=0.9.21
  - babel>=2.18
  - beautifulsoup4>=4.13
  - filelock>=3.16
  - ipywidgets>=8
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.10
  - numba>=0.61.2
  - numpy>=2.1
  - pandas>=2.2
  - pytorch-cpu>=2.6
  - scipy>=1.15
  - tqdm>=4.67
  - pip
  # The course itself, with CleverCSV, Gymnasium, mobile-env and Vowpal Wabbit. pip leaves the packages above alone.
  - pip:
      - "--only-binary=:all:"
      - -e .
