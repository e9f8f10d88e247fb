# QGIS's environment, which build.py makes in .env/. The engine's is in .venv/, from its pins and pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.12 # the newest that QGIS is built for
  - qgis=3.44
  - libopenblas # QGIS does not start without it
  - sqlite>=3.45 # old builds overwrite the newer library that GDAL needs
  - pip
  # The plugin's tests make their inputs and read the results with these.
  - affine=3
  - numpy<2.5 # which warns of conda-forge's rasterio 1.5.0
  - pillow
  - psutil
  - pyogrio
  - pyproj
  - rasterio
  - shapely
  - pip:
      - hypothesis==6.179.0
      - onnxruntime==1.32.0 # the benchmark's peer
      - pytest==9.2.0
      - pytest-qgis==5.0.2
