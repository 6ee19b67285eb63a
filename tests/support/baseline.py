from pytest_xcb.project.layout import module_name
from pytest_xcb.roles.request import RoleRequest


def role_request(sources, *, role="author", requirements="", functions=(), max_answer_bytes=32768):
    modules = {path: module_name(path, (".",)) for path in sources}
    return RoleRequest(role, "", "", {}, requirements, sources, modules, functions, {}, {}, max_answer_bytes)
