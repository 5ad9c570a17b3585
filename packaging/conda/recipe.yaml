# rattler-build build --recipe packaging/conda/recipe.yaml --channel conda-forge
package:
  name: loadproof
  version: 0.3.0

source:
  path: ../..

build:
  skip: not linux
  script: CMAKE_GENERATOR=Ninja python -m pip install . --no-deps --no-build-isolation

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - cmake >=3.25
    - ninja
  host:
    - python >=3.10
    - pip
    - scikit-build-core >=0.10
    - cli11
    - fmt
    - libcurl
    - mbedtls
    - nlohmann_json
    - rapidcheck
    - simdjson
    - zstd
  run:
    - python
    - libcurl
    - rapidcheck

tests:
  - python:
      imports: [loadproof]
  - script: loadproof check --cases 20

about:
  license: MIT
  license_file: LICENSE
  summary: Memory estimates for LLM checkpoints that are exact or refused, and a harness that tests yours
