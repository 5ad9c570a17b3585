#!/bin/bash
# Builds every target for ClusterFuzzLite, which sets CXX, CXXFLAGS, LIB_FUZZING_ENGINE, SRC, WORK and OUT.
set -euo pipefail
cd "$SRC/loadproof"

# The distribution's fmt, simdjson and RapidCheck are built against libstdc++.
# shellcheck disable=SC2016  # $ORIGIN is for the dynamic linker.
cmake -S . -B "$WORK/build" -G Ninja -DLOADPROOF_TESTS=OFF -DLOADPROOF_CUDA=OFF \
    -DCMAKE_CXX_COMPILER="$CXX" -DCMAKE_CXX_FLAGS="$CXXFLAGS -stdlib=libstdc++" \
    -DLOADPROOF_FUZZING_ENGINE="$LIB_FUZZING_ENGINE" -DCMAKE_BUILD_RPATH='$ORIGIN/lib'
cmake --build "$WORK/build" --parallel "$(nproc)" --target loadproof loadproof_fuzzer

# The image that runs the targets has none of our packages.
mkdir -p "$OUT/lib"
ldd "$WORK/build/loadproof_fuzzer" | awk '/libfmt|libsimdjson/ { print $3 }' | xargs cp -L -t "$OUT/lib"

rm -rf "$WORK/seeds"
"$WORK/build/loadproof" seeds "$WORK/seeds" | while read -r target kind _; do
    [[ $kind != canary ]] || continue
    cp "$WORK/build/loadproof_fuzzer" "$OUT/$target"
    cp "$WORK/seeds/$target.dict" "$OUT/"
    zip -qjr "$OUT/${target}_seed_corpus.zip" "$WORK/seeds/$target" "corpus/fuzz/$target"
    printf '[libfuzzer]\nmax_len = 4096\ntimeout = 10\n' >"$OUT/$target.options"
done
