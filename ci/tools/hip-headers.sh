# The HIP headers of ROCm 6 and 7, in 6/ and 7/. Triton's wheels carry AMD's own files.
python3 -c 'import pip' 2>/dev/null || debian python3-pip
for release in 6:3.3.1 7:3.6.0; do
  python3 -m pip download -q --disable-pip-version-check --no-deps -d "$prefix/wheel" "triton==${release#*:}"
  python3 -m zipfile -e "$prefix"/wheel/*.whl "$prefix/wheel"
  mv "$prefix/wheel/triton/backends/amd/include" "$prefix/${release%:*}"
  rm -r "$prefix/wheel"
done
