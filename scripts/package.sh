#!/usr/bin/env bash
# Builds dist/detectnet_v2.tar.xz, which runs wherever it is unpacked. The host needs glibc 2.28
# and, to use a GPU, NVIDIA's driver and libraries.
#
#   scripts/package.sh [--with-tests]
#
# --with-tests makes dist/detectnet_v2-tests.tar.xz, which adds what scripts/gpu_check.sh needs.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"

build=${BUILD_DIR:-$root/build}
bccd=${DETECTNET_V2_SHARED:-$root/../shared}/datasets/bccd
case $* in
  '') name=detectnet_v2 tests=() ;;
  --with-tests) name=detectnet_v2-tests tests=(conformance_test backend_choice_test runtime_test) ;;
  *) echo "usage: $0 [--with-tests]" >&2 && exit 2 ;;
esac
archive=$root/dist/$name.tar.xz
# The test archive must stay small enough to send to a remote GPU machine along with a checkout.
most_test_mebibytes=40

# The archive has two parts. Third-party libraries seldom change, and are slow to compress.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ours=$work/ours/detectnet_v2
theirs=$work/theirs/detectnet_v2

# Copies the environment's libraries that a file needs, recursively, except NVIDIA's.
add_libraries_of() {
  local library
  for library in $(patchelf --print-needed "$1"); do
    [[ $library =~ ^lib(cudart|cudnn|cublas|nvrtc|nccl) ]] && continue
    [[ -e $root/.env/lib/$library && ! -e $theirs/lib/$library ]] || continue
    cp --dereference "$root/.env/lib/$library" "$theirs/lib"
    add_libraries_of "$theirs/lib/$library"
  done
}

# relocate FILE PATCHELF_OPTION...: strips and patches FILE, a path within the archive, and adds the
# libraries that it needs.
relocate() {
  strip "$ours/$1"
  patchelf "${@:2}" "$ours/$1"
  add_libraries_of "$ours/$1"
}

# Installs our programs and modules. They search the archive's lib/ before LD_LIBRARY_PATH, except
# the CUDA module, so that LD_LIBRARY_PATH can choose NVIDIA's libraries.
# shellcheck disable=SC2016 # the loader expands $ORIGIN
add_installation() {
  local program module=lib/libdetectnet_v2_cuda.so
  cmake --install "$build" --prefix "$ours" >/dev/null
  for program in "${tests[@]}"; do install -D -t "$ours/tests" "$build/tests/$program"; done
  relocate lib/libdetectnet_v2_mpi.so --force-rpath --set-rpath '$ORIGIN'
  for program in bin/detectnet_v2 bin/draw_demo_data "${tests[@]/#/tests/}"; do
    relocate "$program" --force-rpath --set-rpath '$ORIGIN/../lib'
  done
  if [[ -e $ours/$module ]]; then
    relocate "$module" --set-rpath '$ORIGIN'
  else
    echo "This build has no CUDA module, so the archive will run only on the CPU." >&2
  fi
  # Link the specs and documents to where a checkout has them.
  ln -s share/detectnet_v2/specs share/doc/detectnet_v2/{docs,README.md,CHANGELOG.md,CONTRIBUTING.md} "$ours"
  ln -s share/doc/detectnet_v2/{LICENSE,NOTICE} "$ours"
  install -D -t "$ours/scripts" "$root/scripts/demo.sh"
}

add_open_mpi() {
  local file
  mkdir -p "$theirs"/{bin,etc,share,lib/pmix}
  for file in bin/{mpirun,prterun,prte,prted} lib/pmix/pmix_mca_pcompress_zlib.so; do
    cp --dereference "$root/.env/$file" "$theirs/$file"
    add_libraries_of "$theirs/$file"
  done
  cp -r "$root"/.env/share/{openmpi,prte,pmix} "$theirs/share"
  cp "$root"/.env/etc/{{openmpi,prte,pmix}-mca-params.conf,prte.conf,prte-default-hostfile} "$theirs/etc"
}

# Libraries that others link, but that nothing here calls: image formats that the program refuses,
# OpenCV's linear algebra, HDF5's access to S3, and the character sets of hwloc's XML parser.
unused=('libaom.*' 'libdav1d.*' 'librav1e.*' 'libSvtAv1Enc.*' 'libjxl*' 'libopenjp2.*'
  'liblapack.*' 'libcblas.*' 'libaws-*' 'libicu*' 'libiconv.*')
# The test archive omits these libraries too, since gpu_check.sh downloads nothing and stays on one
# host.
unused_in_tests=('libcurl.*' 'libcrypto.*' 'libfabric.*' 'libuc[cmpst].*')

leave_out_unused_libraries() {
  if ((${#tests[@]})); then
    unused+=("${unused_in_tests[@]}")
    printf '%s\n' 'pml = ob1' 'btl = self,sm,tcp' 'mtl = ^ofi' 'osc = ^ucx' 'coll = ^ucc' \
      >>"$theirs/etc/openmpi-mca-params.conf"
  fi
  python "$root/scripts/stub_libraries.py" "$work" "${unused[@]}"
}

add_licences() {
  [[ -e $ours/LICENSE && -e $ours/NOTICE ]] || { echo "CMake did not install LICENSE and NOTICE." >&2 && exit 1; }
  python "$root/scripts/licence_notices.py" "$root/.env" "$theirs" cli11 nlohmann_json
  mv "$theirs/licences" "$ours"
  [[ -e $ours/lib/libdetectnet_v2_cuda.so ]] || return 0
  mkdir "$ours/licences/cudnn-frontend"
  cp "$root"/.env/cudnn-frontend-*/*.dist-info/licenses/* "$ours/licences/cudnn-frontend"
  cat >>"$ours/licences/README.txt" <<END

The CUDA module includes NVIDIA's cudnn-frontend (MIT), and the static CUDA runtime, which the
CUDA Toolkit's End User License Agreement lets applications distribute.
END
}

# Adds a split of the BCCD dataset. Its images are halved, to the network's input size, so that they
# all fit within the archive's size limit.
add_bccd_split() {
  local folder=$ours/tests/bccd/$1 image label
  mkdir -p "$folder"/{images,labels}
  for image in "$bccd/$1"/images/*.jpg; do
    label=labels/$(basename "$image" .jpg).txt
    djpeg -scale 1/2 "$image" | cjpeg -quality 85 -optimize >"$folder/images/${image##*/}"
    awk 'NF { for (i = 5; i <= 8; ++i) $i /= 2; print }' "$bccd/$1/$label" >"$folder/$label"
  done
}

# shellcheck disable=SC2016 # the loader expands $ORIGIN
add_test_files() {
  local file
  for file in "$build"/tests/stand_ins/*.so; do
    install -D -t "$ours/tests/stand_ins" "$file"
    relocate "tests/stand_ins/${file##*/}" --set-rpath '$ORIGIN/../../lib'
  done
  cp "$root"/scripts/gpu_{check,stages}.sh "$ours/scripts"
  install -D -t "$ours/scripts/bench" "$root"/scripts/bench/*.py
  cp -r "$root/tests/data" "$ours/tests"
  # Only the Python tests read these files.
  rm -r "$ours/tests/data/vectors/backbones"
  [[ -d $bccd ]] || return 0
  add_bccd_split train
  add_bccd_split test
  cp -r --no-preserve=mode "$bccd"/{LICENSE,specs} "$ours/tests/bccd"
}

# With a blocking factor of 1, tar's end marker is exactly 1024 zero bytes, which we can cut off.
tar_of() {
  tar --create --blocking-factor=1 --sort=name --owner=0 --group=0 -C "$work/$1" detectnet_v2
}

# Prints the path of the cached, compressed tar of the third-party libraries. It has no end marker,
# so that our part can be appended.
compressed_libraries() {
  local digest cached
  digest=$(cd "$theirs" && sha256sum -- bin/* etc/* lib/*.so* | sha256sum)
  cached=$build/package/$name-${digest:0:16}.xz
  if [[ ! -e $cached ]]; then
    mkdir -p "$build/package" && rm -f "$build/package/$name"-????????????????.xz &&
      strip --strip-unneeded "$theirs"/lib/*.so* &&
      tar_of theirs | head --bytes=-1024 | xz --x86 --lzma2=preset=9,dict=128MiB,pb=0 >"$work/libraries.xz" &&
      mv "$work/libraries.xz" "$cached" || return
  fi
  echo "$cached"
}

"$root/scripts/setup.sh" product "${tests[@]}"
mkdir -p "$theirs/lib" "$root/dist"
add_installation
add_open_mpi
if ((${#tests[@]})); then add_test_files; fi
leave_out_unused_libraries
add_licences

libraries=$(compressed_libraries)
{ cat "$libraries" && tar_of ours | xz --x86 --lzma2=preset=9; } >"$archive.part"
bytes=$(stat --format=%s "$archive.part")
size=$(numfmt --to=iec-i --format=%.1f --suffix=B "$bytes")
if ((${#tests[@]} && bytes > most_test_mebibytes << 20)); then
  rm "$archive.part"
  echo "The test archive would have $size, and may have $most_test_mebibytes MiB." >&2
  exit 1
fi
mv "$archive.part" "$archive"
echo "Wrote ${archive#"$root"/} ($size)"
