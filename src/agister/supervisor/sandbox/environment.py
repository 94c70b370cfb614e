"""The variables that tell a confined program of its temp folder and its proxy."""

from collections.abc import Mapping

from agister.supervisor.confinement import Confinement

LOOPBACK = "localhost,127.0.0.1,::1"
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
# npm, Yarn, pip and Cargo let these, or their own files, win over the common ones.
_OF_TOOLS = (
    *("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
    *("PIP_PROXY", "CARGO_HTTP_PROXY"),
)
_OUTDATED = {name.lower() for name in (*_PROXIES, *_OF_TOOLS, "no_proxy", "npm_config_noproxy")}


def environment(
    env: Mapping[str, str], confinement: Confinement, proxy: str | None, direct: str = LOOPBACK
) -> dict[str, str]:
    """`proxy` is a URL, and `direct` lists the hosts that clients reach without it."""
    inside = {name: value for name, value in env.items() if name.lower() not in _OUTDATED}
    inside["TMPDIR"] = str(confinement.temp.absolute())
    if proxy:
        names = (*_PROXIES, *(name.upper() for name in _PROXIES), *_OF_TOOLS)
        inside |= dict.fromkeys(names, proxy)
        inside |= dict.fromkeys(("no_proxy", "NO_PROXY", "npm_config_noproxy"), direct)
        inside["NODE_USE_ENV_PROXY"] = "1"
    return inside
