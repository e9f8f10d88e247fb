# The development environment, which build.py makes in .env/: QGIS, the engine's libraries and the checkers.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - qgis=3.44
  - libopenblas # QGIS does not start without it
  - sqlite>=3.45 # old builds overwrite the newer library that GDAL needs
  - pytorch-cpu=2.10
  - torchvision
  - segmentation-models-pytorch=0.5
  - rasterio=1.4
  - affine=3
  - pyogrio=0.12
  - shapely=2.1
  - pyproj
  - scipy
  - pip
  - pip:
      - hypothesis==6.179.0
      - import-linter==2.18
      - isoxml==0.0.4 # an independent reader, for tests
      - jsonschema==4.26.0
      - lightning==2.6.6
      - mypy==2.5.0
      - pytest==9.2.0
      - pytest-qgis==5.0.2
      - ruff==0.17.8
      - typer==0.35.0
      - xmlschema==4.3.2
