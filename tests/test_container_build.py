"""scripts/docker-build.sh, against a stand-in for a remote Podman, as on macOS."""

import os
import shutil

from support.program import ROOT, run

PACKAGES = ["edgeinfer-1-armv7.tar.gz", "edgeinfer-1-armv7l.whl", "edgeinfer_1_armhf.deb"]
REMOTE_PODMAN = """#!/bin/sh
case "$*" in
  *--output* | *" -o "* | *--volume* | *" -v "*) echo "not supported in remote mode" >&2; exit 125 ;;
  info) ;;
  "build "*"--tag localhost/edgeinfer-armv7 "*) touch "$IMAGE/built" ;;
  "run --rm localhost/edgeinfer-armv7 "*) shift 3; cd "$IMAGE" && [ -e built ] && exec "$@" ;;
  *) exit 125 ;;
esac
"""


def test_packages_leave_the_container_through_a_pipe(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "checkout/scripts")
    (tmp_path / "image/dist").mkdir(parents=True)
    for name in PACKAGES:
        (tmp_path / "image/dist" / name).write_text(name)
    for name, script in (("docker", "#!/bin/sh\nexit 1\n"), ("podman", REMOTE_PODMAN)):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "IMAGE": str(tmp_path / "image")}
    run([tmp_path / "checkout/scripts/docker-build.sh", "armv7"], env=environment)
    checked = run(["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path / "checkout/dist").stdout
    assert sorted(checked.splitlines()) == [f"{name}: OK" for name in PACKAGES]
