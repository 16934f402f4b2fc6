# What the scripts of this folder share.

export HARNESS_TOOLS=${HARNESS_TOOLS:-$HOME/.cache/harness-tools}

# Installs the tools that these lists name. From then on, a test that misses its tool fails.
install_tools() {
  local names
  mapfile -t names < <(grep -hv '^#\|^$' "$@")
  ci/setup "${names[@]}"
  export HARNESS_REQUIRE_TOOLS=1
}
