# Debian 12's piglit, of which only the OpenCL tester and its files are kept: all of it takes 2 GB.
debian ocl-icd-libopencl1
flock "$tools/.apt-lock" apt-get update -qq
(cd "$prefix" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" piglit)
mkdir -p "$prefix/lib"
dpkg-deb --fsys-tarfile "$prefix"/*.deb | tar -x -C "$prefix/lib" --strip-components 4 --wildcards \
  '*/piglit/bin/cl-program-tester' '*/piglit/lib/libpiglitutil*' '*/piglit/tests/cl/program'
rm "$prefix"/*.deb
