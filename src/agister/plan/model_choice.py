"""Give a call the model and effort that its step or the request chooses, over its agent's own."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from agister.plan.model import CallStep
from agister.plan.resolved import ModelChoice


def requested(choice: ModelChoice, models: Mapping[str, str], *names: str) -> ModelChoice:
    """Put the request's model over a step's. `names` are the call's, the most exact first."""
    name = next(filter(models.__contains__, (*names, "*")), None)
    if name is None:
        return choice
    return structs.replace(choice, model=models[name], is_for_all=name == "*")


def with_choice(call: CallStep, choice: ModelChoice) -> CallStep:
    """Apply a choice to the call's agent. Its fallback is another agent, and keeps its own."""
    profile = call.binding.profile
    changes = {
        name: value for name, value in choice.stated() if getattr(profile.agent, name) != value
    }
    family = None if "model" in changes else profile.agent.model_family
    agent = structs.replace(profile.agent, model_family=family, **changes)
    profile = structs.replace(profile, agent=agent, replaced=profile.replaced | changes)
    return structs.replace(
        call, binding=structs.replace(call.binding, profile=profile), choice=choice
    )


def going_on_from(owner: CallStep, call: CallStep) -> CallStep:
    """Keep a session's model and effort in a call that continues it and chooses none."""
    model, effort = (
        call.choice.model or owner.choice.model,
        call.choice.effort or owner.choice.effort,
    )
    return with_choice(call, structs.replace(call.choice, model=model, effort=effort))


def price_warnings(call: CallStep) -> Iterator[str]:
    profile = call.binding.profile
    if "model" in profile.replaced and profile.agent.prices:
        yield (
            f"the cost of model {profile.agent.model} is estimated with the prices of agent "
            f"{profile.name}; if it has others, give it an agent of its own"
        )
