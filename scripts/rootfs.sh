# shellcheck shell=bash
# Helpers for a small root file system: the tools image's, and the emulated machine's.

# add_busybox FROM ROOT: copies the static busybox of the tree FROM into ROOT/bin, with a link for each applet.
add_busybox() {
	local applet
	install -D "$1/bin/busybox" "$2/bin/busybox"
	for applet in $("$2/bin/busybox" --list | grep -vx busybox); do ln -s busybox "$2/bin/$applet"; done
}

# add_programs FROM ROOT PATH...: copies programs from the tree FROM ("" for this machine's) to the same
# paths in ROOT, with the loader and the libraries that they are linked with.
add_programs() {
	local from=$1 root=$2 loader search program listing library path
	shift 2
	loader=$(find "$from"/lib/*-linux-gnu/ -maxdepth 1 -name 'ld-linux*' -print -quit)
	search=$(find "$from"/{,usr/}lib/*-linux-gnu/ -maxdepth 1 -type d \( -name '*-linux-gnu' -o -name ceph \) -printf %p:)
	for program; do
		install -D "$from$program" "$root$program"
		listing=$("$loader" --inhibit-cache --library-path "${search%:}" --list "$from$program")
		# A line is "NAME => PATH (ADDRESS)". The loader's NAME is the path at which programs seek it.
		while read -r library _ path _; do
			[[ $path == "$from"/* ]] || { echo "$program needs $library, which is not in ${from:-/}" >&2; return 1; }
			[[ $library == /* ]] || library=${path#"$from"}
			[[ -e $root$library ]] || install -D "$path" "$root$library"
		done < <(grep ' => ' <<<"$listing")
	done
}
