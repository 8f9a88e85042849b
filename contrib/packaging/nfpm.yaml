# Fabric libraries are opened at run time, so the C library is the only dependency.
name: linktest
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The linktest maintainers
description: |
  Measures every link of a cluster and names the bad one
  linktest measures every pair of ranks over the real fabric, names the node,
  cable or switch at fault, and writes a result file and a report.
contents:
  - {src: dist/root/usr/bin/*, dst: /usr/bin/}
  - {src: dist/root/usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: dist/root/usr/share/linktest, dst: /usr/share/linktest, type: tree}
  - {src: dist/root/usr/share/doc/linktest, dst: /usr/share/doc/linktest, type: tree}
  - {src: dist/root/usr/share/bash-completion/completions/linktest, dst: /usr/share/bash-completion/completions/linktest}
  - {src: dist/root/usr/share/fish/vendor_completions.d/linktest.fish, dst: /usr/share/fish/vendor_completions.d/linktest.fish}
  - {src: dist/root/usr/share/zsh/site-functions/_linktest, dst: /usr/share/zsh/vendor-completions/_linktest, packager: deb}
  - {src: dist/root/usr/share/zsh/site-functions/_linktest, dst: /usr/share/zsh/site-functions/_linktest, packager: rpm}
overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
  rpm:
    depends: ["glibc >= ${GLIBC}"]
