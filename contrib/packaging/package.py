"""Spack recipe. Copy it to packages/linktest/ in a repository of your own, and run
`spack dev-build linktest@main` in a checkout."""

from spack_repo.builtin.build_systems.makefile import MakefilePackage

from spack.package import EnvironmentModifications, depends_on, variant, version

# The variant of each mode that needs headers, and the package that has them.
FABRICS = {"ucx": "ucx", "verbs": "rdma-core", "libfabric": "libfabric", "psm2": "opa-psm2"}


class Linktest(MakefilePackage):
    """Measures every link of a cluster and names the bad node, cable or switch."""

    has_code = False

    version("main")

    depends_on("c", type="build")
    depends_on("go@1.26:", type="build")

    for option, package in FABRICS.items():
        variant(option, default=False, description=f"Build against the headers of {package}")
        depends_on(package, when=f"+{option}")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        headers = [f"-I{self.spec[package].prefix.include}" for option, package in FABRICS.items() if f"+{option}" in self.spec]
        env.set("CGO_CFLAGS", " ".join(["-O2", *headers]))

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        for option, package in FABRICS.items():
            if f"+{option}" in self.spec:
                for folder in self.spec[package].libs.directories:
                    env.prepend_path("LD_LIBRARY_PATH", folder)

    @property
    def install_targets(self) -> list[str]:
        return ["install", f"PREFIX={self.prefix}"]
