# Sourced by the scripts that build for another system, from the repository's root.
# No such target is installed, so the standard library is built too, from conda-forge's copy of its source.

# cargo_for TARGET COMMAND [ARGUMENT...]
cargo_for() {
  local version prefix library
  version=$(rustc --version | cut -d' ' -f2)
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/spirkit/rust-src-$version
  library=$prefix/lib/rustlib/src/rust/library
  if [[ ! -d $library ]]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --no-deps "rust-src=$version"
  fi
  RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library cargo "$2" --quiet --locked -Zbuild-std --target "$1" "${@:3}"
}

# The engines' tests that say something about an instruction set. Naming it keeps the interpreter from standing in,
# and dispatches as small as theirs would otherwise get only quick code.
# test_engines TARGET INSTRUCTION_SET
test_engines() {
  SPIRKIT_TARGET=$2 SPIRKIT_SPECIALIZE=always SPIRKIT_SEEDS=${SPIRKIT_SEEDS:-0..12} \
    cargo_for "$1" test --package spirkit --test engines -- --skip limits/ --skip mutants/ --skip optimized/
}
