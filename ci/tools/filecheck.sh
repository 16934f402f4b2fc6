# LLVM's FileCheck 22, which the built-in one is held against. Debian 12 has it in its security archive,
# which a system from debootstrap does not list.
if ! apt-cache show llvm-22-tools &>/dev/null && as_root apt-get update -qq &&
  ! apt-cache show llvm-22-tools &>/dev/null; then
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | head -1)
  echo "deb ${mirror%/}-security bookworm-security main" |
    as_root tee /etc/apt/sources.list.d/bookworm-security.list
fi
debian llvm-22-tools
mkdir -p "$prefix/bin"
ln -s /usr/lib/llvm-22/bin/{FileCheck,not,count,split-file} "$prefix/bin/"
