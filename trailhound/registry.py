"""A user's own code, registered with a worker under names that a spec can use."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, overload

from trailhound.errors import ConfigurationError

if TYPE_CHECKING:
    from trailhound.frontier.layer import Layer
    from trailhound.frontier.seen import SeenSet
    from trailhound.frontier.url_filter import Predicate, ScoreFunction
    from trailhound.handled_page import HandledPage

type Handler = Callable[[HandledPage], Awaitable[None] | None]


class PluginTable[Plugin](dict[str, Plugin]):
    """The plugins of one kind by name. Use it as a decorator, bare or with a name, to register one."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    @overload
    def __call__[F: Callable[..., Any]](self, name: str, /) -> Callable[[F], F]: ...
    @overload
    def __call__[F: Callable[..., Any]](self, function: F, /) -> F: ...
    def __call__(self, name_or_function: Any, /) -> Any:
        def register_plugin(function: Any) -> Any:
            name = name_or_function if isinstance(name_or_function, str) else function.__name__
            if name in self:
                raise ConfigurationError(f"two {self._kind}s are registered as {name!r}")
            self[name] = function
            return function

        return register_plugin if isinstance(name_or_function, str) else register_plugin(name_or_function)

    def require(self, name: str) -> Plugin:
        """Return the plugin `name`. Raise ConfigurationError if it is not registered."""
        if name not in self:
            raise ConfigurationError(
                f"no {self._kind} is registered as {name!r} (this worker has: {', '.join(self) or 'none'}); "
                "load a registry with --plugins module:attr"
            )
        return self[name]


class Registry:
    """Holds a user's plugins. Scorers, predicates and handlers receive `state` as `.state`."""

    def __init__(self, state: Any = None) -> None:
        self.state = state
        self.scorer: PluginTable[ScoreFunction] = PluginTable("scorer")
        """Decorates `(link) -> number | None`, for `score_with` and `frontier.score`."""
        self.predicate: PluginTable[Predicate] = PluginTable("predicate")
        """Decorates `(link) -> bool`, for `frontier.predicates`."""
        self.layer: PluginTable[Callable[[Layer], Layer]] = PluginTable("layer")
        """Decorates a subclass of `Layer`, for `frontier.layers`."""
        self.seen_set: PluginTable[Callable[[], SeenSet]] = PluginTable("seen set")
        """Decorates a class with `__contains__`, `add`, `save` and `restore`, for `frontier.seen`."""
        self.handlers: PluginTable[Handler] = PluginTable("handler")
        """By tag. `handler` registers one."""

    @overload
    def handler[F: Callable[..., Any]](self, tag: str = "default") -> Callable[[F], F]: ...
    @overload
    def handler[F: Callable[..., Any]](self, tag: F) -> F: ...
    def handler(self, tag: Any = "default") -> Any:
        """Decorate `(page) -> None`, async or not, to read the pages of `tag` in place of the objectives."""
        return self.handlers(tag) if isinstance(tag, str) else self.handlers("default")(tag)
