"""The model of a network: which of its variables are what, and what decides them."""

from aspx._model.decision import Threshold
from aspx._model.influences import Edges
from aspx._model.model import Model
from aspx._model.network import Network
from aspx._model.posteriors import Posteriors
from aspx._model.schema import Schema
from aspx._model.weights import Weights, fits_weights, needs_weights


def network_model(
    network: Network, schema: Schema, edges: Edges, target: int | None, threshold: Threshold | None
) -> Model:
    """Nothing is inferred yet. A variable that the schema lacks is summed out."""
    inference, numbers = network.inference(schema.names[: schema.width])
    variables = [numbers[name] for name in schema.names[schema.width :]]
    influencers = {a for a, _ in edges} if len(edges) != schema.width or len(variables) > 1 else ()
    posteriors = Posteriors(schema, inference, variables, target, threshold, influencers=influencers)
    model = Model(schema, posteriors, edges, target, posteriors, network)
    if target is None:
        return model
    rule = posteriors.rule(target)
    rule.joint.check_width()
    # A table decides in floating point, so weights are kept for where it is slow or cannot be had.
    if not (fits_weights(rule) and needs_weights(schema) and (model.direct or not model.can_tabulate())):
        return model
    weights = Weights(model.flat(target).schema, rule)
    mixed = Posteriors(
        schema, inference, variables, target, threshold, influencers=influencers, weights=weights
    )
    return Model(schema, mixed if variables[1:] else weights, edges, target, posteriors, network)
