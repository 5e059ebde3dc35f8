def overview() -> str:
    return ""


def files() -> dict[str, str]:
    return {}
