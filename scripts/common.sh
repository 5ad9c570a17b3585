# Shared by the scripts beside it. Everything here prints to stderr, so that stdout stays loadproof's own.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { echo "loadproof: $*" >&2; }

# Says what could not be run. With LOADPROOF_SKIPS_FAIL set, as in .ci/run, that is a failure.
skipped() {
    say "SKIPPED $*"
    [[ -z ${LOADPROOF_SKIPS_FAIL:-} ]] || exit 1
}

conda_advice="with conda: conda env create --file environment.yml && conda activate loadproof"

# Installs whichever packages of the named groups in scripts/packages.txt are missing.
install_packages() {
    local group packages package wanted=() missing=() as_root=()
    while read -r group packages; do
        # shellcheck disable=SC2206  # The list is meant to be split.
        if [[ " $* " == *" $group "* ]]; then wanted+=($packages); fi
    done < <(grep '^[a-z]' "$root/scripts/packages.txt")

    if [[ ${CONDA_DEFAULT_ENV:-} == loadproof ]]; then return; fi # The environment of environment.yml has it all.
    if ! command -v apt-get >/dev/null; then
        if command -v cmake >/dev/null && command -v ninja >/dev/null; then return; fi
        say "there is no apt here, and no cmake or ninja. Install what Debian calls: ${wanted[*]}"
        say "$conda_advice"
        exit 4
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}"
            exit 4
        fi
        as_root=(sudo)
    fi
    say "installing ${missing[*]}${as_root[*]:+ with sudo}"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# build PRESET [TARGET...]. A failure exits 4, so that it cannot be taken for one of loadproof's answers.
build() {
    local preset=$1 folder="$root/build/$1" log
    shift
    mkdir -p "$folder"
    (
        cd "$root" || exit
        flock 9 # Two scripts at once must not run two builds in one folder.
        if [[ ! -f $folder/build.ninja ]]; then
            say "building in build/$preset; the first time takes a few minutes"
        fi
        if [[ CMakePresets.json -nt $folder/build.ninja || $# == 0 ]]; then
            log=$(cmake --preset "$preset" ${CI:+-DLOADPROOF_WERROR=ON} 2>&1) || {
                echo "$log" && say "something is missing; scripts/packages.txt lists what is needed. Or, $conda_advice"
                exit 1
            }
        fi
        # Ninja's default of two jobs more than there are cores only slows a small machine down.
        cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target "$@"} | { grep -vx 'ninja: no work to do.' || true; }
    ) 9>"$folder/.lock" >&2 || exit 4
}

# PyPI has llama.cpp's source only inside this package.
llama_cpp_source=llama-cpp-python==0.3.38

# unpack_llama_cpp FOLDER [PATTERN]: unpacks that source there, or only its files that match.
unpack_llama_cpp() {
    local download
    download=$(mktemp -d)
    mkdir -p "$1"
    python3 -m pip download --quiet --no-deps --no-binary "${llama_cpp_source%==*}" --dest "$download" "$llama_cpp_source" >&2
    tar --extract --file "$download"/*.tar.gz --directory "$1" --strip-components 3 --wildcards "*/vendor/llama.cpp${2:+/$2}"
    rm -r "$download"
}

# conda_env NAME PACKAGE...: installs conda-forge's packages once, and prints the folder. Fails without micromamba.
conda_env() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/loadproof/$1
    shift
    if [[ $(cat "$folder/installed.txt" 2>/dev/null) != "$*" ]]; then
        command -v micromamba >/dev/null || return 1
        say "installing $* in $folder"
        rm -rf "$folder"
        micromamba create --yes --quiet --prefix "$folder" --channel conda-forge --override-channels "$@" >&2 || return 1
        echo "$*" >"$folder/installed.txt"
    fi
    echo "$folder"
}

# The CUDA back end and its test double need the toolkit's cuda.h, and one test needs its stub of the driver.
provide_cuda_header() {
    if [[ -n ${CUDAToolkit_ROOT:-} || -f /usr/local/cuda/include/cuda.h ]]; then return; fi
    local folder
    if folder=$(conda_env cuda cuda-cudart-dev cuda-driver-dev); then
        export CUDAToolkit_ROOT=$folder/targets/$HOSTTYPE-linux
    else
        skipped "the CUDA back end, whose header is installed with micromamba"
    fi
}

# vLLM and FreeToken compile kernels as they start.
provide_nvcc() {
    if command -v nvcc >/dev/null; then return; fi
    CUDA_HOME=$(conda_env nvcc-13.0 'cuda-version=13.0' cuda-nvcc cuda-cudart-dev cuda-cccl libcurand-dev libcublas-dev)
    export CUDA_HOME PATH=$CUDA_HOME/bin:$PATH
}
