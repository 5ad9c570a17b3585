FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
COPY . $SRC/loadproof
WORKDIR $SRC/loadproof
RUN bash -c 'source scripts/common.sh && install_packages build zip'
COPY .clusterfuzzlite/build.sh $SRC/
