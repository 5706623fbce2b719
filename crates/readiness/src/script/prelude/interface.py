"""What a script is given: `keg`, `props`, `resultBuilder` and `log`. Scripts cannot reach names that start with `_`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # The files of this folder run as one program.
    from methods import _kegd_binary  # noqa: TC004


class _kegd_Objects:
    def __init__(self, objects: list[Any]) -> None:
        self._objects = objects

    def get(self, group: str, kind: str, name: str, namespace: str | None = None) -> tuple[bool, Any]:
        for item in self.filter_by_kind(group, kind)._objects:
            metadata = item.get("metadata", {})
            if metadata.get("name") == name and metadata.get("namespace") == namespace:
                return True, item
        return False, None

    def filter_by_kind(self, group: str, kind: str) -> "_kegd_Objects":
        return _kegd_Objects([it for it in self._objects if it.get("apiVersion") == group and it.get("kind") == kind])

    def filterByKind(self, group: str, kind: str) -> "_kegd_Objects":
        return self.filter_by_kind(group, kind)

    def get_by_labels(self, **wanted: str) -> list[Any]:
        found = []
        for item in self._objects:
            labels = item.get("metadata", {}).get("labels") or {}
            if not [key for key in wanted if key not in labels or labels[key] != wanted[key]]:
                found.append(item)
        return found

    def getByLabels(self, **wanted: str) -> list[Any]:
        return self.get_by_labels(**wanted)


class _kegd_Release:
    def __init__(self, release: dict[str, Any]) -> None:
        self.objects = _kegd_Objects(release.pop("objects", None) or [])
        self.info = release


class _kegd_Releases:
    def __init__(self, releases: list[Any]) -> None:
        self._releases = [_kegd_Release(release) for release in releases]

    def get(self, name: str, namespace: str) -> tuple[bool, _kegd_Release | None]:
        for release in self._releases:
            if release.info.get("name") == name and release.info.get("namespace") == namespace:
                return True, release
        return False, None


class _kegd_Keg:
    def __init__(self, objects: list[Any], releases: list[Any]) -> None:
        self.objects = _kegd_Objects(objects)
        self.helm_releases = _kegd_Releases(releases)


class _kegd_ReadyBuilder:
    def __init__(self) -> None:
        self._result: dict[str, Any] = {"ready": True}

    def ready(self) -> "_kegd_ReadyBuilder":
        self._result = {"ready": True}
        return self

    def not_ready(self) -> "_kegd_ReadyBuilder":
        self._result = {"ready": False}
        return self

    def notReady(self) -> "_kegd_ReadyBuilder":
        return self.not_ready()

    def failed(self, reason: object) -> "_kegd_ReadyBuilder":
        self._result = {"ready": False, "failure": f"{reason}"}
        return self

    def is_ready(self) -> bool:
        return self._result["ready"] is True

    def has_failed(self) -> tuple[bool, str | None]:
        return "failure" in self._result, self._result.get("failure")


class _kegd_OutputsBuilder:
    def __init__(self) -> None:
        self._outputs: dict[Any, Any] = {}
        self.success()

    def set_output(self, key: str, value: object) -> "_kegd_OutputsBuilder":
        self._outputs[key] = value
        return self

    def setOutput(self, key: str, value: object) -> "_kegd_OutputsBuilder":
        return self.set_output(key, value)

    def success(self) -> "_kegd_OutputsBuilder":
        self._result: dict[str, Any] = {"ready": True, "outputs": self._outputs}
        return self

    def failed(self, reason: object) -> "_kegd_OutputsBuilder":
        self._result = {"ready": False, "failure": f"{reason}"}
        return self

    def has_failed(self) -> tuple[bool, str | None]:
        return "failure" in self._result, self._result.get("failure")

    def decode(self, value: str | None, encoding: str = "utf-8") -> str | None:
        import base64

        return None if value is None else _kegd_binary(base64.b64decode(value)).decode(encoding)


class _kegd_Log:
    def entry(self, message: object) -> None:
        print(f"{message}")


def _kegd_call(function: Any, entry: str, objects: list[Any], releases: list[Any], props: Any) -> dict[str, Any]:
    builder = _kegd_ReadyBuilder() if entry == "checkReady" else _kegd_OutputsBuilder()
    function(_kegd_Keg(objects, releases), props, builder, _kegd_Log())
    return builder._result
