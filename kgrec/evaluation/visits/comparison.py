"""The paper's two evaluations, for the agent and its four baselines. All learn from the same events."""

import time

import msgspec
import numpy as np

from kgrec.evaluation import intervals
from kgrec.evaluation.results import FEW_USERS
from kgrec.evaluation.visits import baselines
from kgrec.evaluation.visits.panels import Panel
from kgrec.evaluation.visits.results import PolicyResult, VisitEvaluation
from kgrec.models.agent import reactions
from kgrec.models.agent.lessons import Lessons
from kgrec.models.agent.model import policy, study
from kgrec.models.agent.networks import Plain
from kgrec.models.agent.options import NAME, AgentOptions
from kgrec.models.agent.simulator import Simulator
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.training import Trained, train
from kgrec.models.agent.visits import Policy
from kgrec.models.base import Training

PLAIN_RATES = (0.0003, 0.003)
SIMULATED_USERS = 300


def compare(training: Training, options: AgentOptions, validation: Panel, test: Panel) -> VisitEvaluation:
    started = time.monotonic()
    tastes, lessons = study(training)
    simulator = Simulator(tastes, lessons, options.state_weight)
    agent = train(training, tastes, lessons, options)
    seconds = time.monotonic() - started

    with training.progress("Training the baselines", None):
        logged = reactions.logged(training.data, np.random.default_rng(training.settings.seed))
        factors = dict(baselines.factorisations(training, logged))
        factorisation = validation.best((name, baselines.linucb(each, 0)) for name, each in factors.items())
        bounds = ((f"optimism {o}", baselines.linucb(factors[factorisation[0]], o)) for o in baselines.OPTIMISMS)
        policies = {
            NAME: ("after DDPG" if agent.improved else "warm start", policy(tastes, agent.actor)),
            "warm start": ("", policy(tastes, agent.warm)),
            "after DDPG": ("", policy(tastes, agent.reinforced)),
            "taste alone": ("", policy(tastes, None)),
            "popularity": validation.best(baselines.popularities(logged)),
            "matrix factorisation": factorisation,
            "LinUCB": validation.best(bounds),
            "DDPG with an MLP": _plain_agent(training, tastes, lessons, options, validation),
        }

    measured = {}
    with training.progress("Visits", len(policies)) as advance:
        for name, (_, each) in policies.items():
            if name != NAME:
                rewards = {"reward": test.visit(each), "simulated": test.first(SIMULATED_USERS).visit(each, simulator)}
                measured[name] = rewards | test.offline(each)
            advance(1)
    measured = {NAME: measured[policies[NAME][0]]} | measured
    results = [
        PolicyResult(
            name,
            policies[name][0],
            {metric: float(values.mean()) for metric, values in figures.items()},
            {metric: intervals.difference(measured[NAME][metric], values) for metric, values in figures.items()},
        )
        for name, figures in measured.items()
    ]
    notes = ["There are too few users to rely on these figures."] * (len(test) < FEW_USERS)
    if not tastes.graded:
        notes.append("The log has few dislikes, so held-out items are mixed with random ones, which earn 0.")
    sizes = len(training.data.events), len(validation), len(test)
    return VisitEvaluation(*sizes, options.list_size, seconds, notes, results)


def _plain_agent(
    training: Training, tastes: Tastes, lessons: Lessons, options: AgentOptions, validation: Panel
) -> tuple[str, Policy]:
    """It gets the agent's item vectors, lessons, simulator and number of updates. Its warm start picks the rate."""

    def trained(rate: float, updates: int) -> Trained:
        return train(training, tastes, lessons, msgspec.structs.replace(options, rate=rate, updates=updates), Plain)

    rate = max(PLAIN_RATES, key=lambda rate: validation.visit(policy(tastes, trained(rate, 0).warm)).mean())
    plain = trained(rate, options.updates)
    stages = {"warm start": plain.warm, "after DDPG": plain.reinforced}
    return validation.best((f"rate {rate}, {stage}", policy(tastes, actor)) for stage, actor in stages.items())
