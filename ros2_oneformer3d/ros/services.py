"""Services that answer with a refusal where they would raise, which would leave the caller waiting."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from std_srvs.srv import Trigger

from ..errors import describe


def create_trigger(node: Node, name: str, action: Callable[[], str]) -> None:
    """Offers `action`, which returns a line on what it did, as the service ~/name."""

    def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.message = action()
        response.success = True
        return response

    node.create_service(Trigger, f"~/{name}", partial(_refusing, serve))


def guard_services(node: Node) -> None:
    """Guards the services that rclpy made. They raise on a transition that the state lacks, or a value of no type."""
    for service in node.services:
        service.callback = partial(_refusing, service.callback)


def _refusing(serve: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    try:
        return serve(request, response)
    except Exception as error:
        reason = describe(error).encode(errors="replace").decode()  # A file's name need not be valid UTF-8.
    # A new response has `success` false.
    if hasattr(response, "message"):
        response.message = reason
    elif hasattr(response, "result") and isinstance(response.result, SetParametersResult):
        response.result.reason = reason
    elif hasattr(response, "results"):
        unanswered = request.parameters[len(response.results) :]
        response.results += [SetParametersResult(successful=False, reason=reason) for _ in unanswered]
    return response
