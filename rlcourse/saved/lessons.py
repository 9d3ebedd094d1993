"""The lessons in reading order, with their exercises. A test holds this to the notebooks."""

from collections.abc import Collection
from dataclasses import dataclass

CHALLENGE = "challenge"


@dataclass(frozen=True)
class Lesson:
    """`exercises` holds the NAME of each `ex.NAME.check`, apart from the challenge."""

    title: str
    file: str
    exercises: tuple[str, ...]
    has_challenge: bool = True


LESSONS = (
    Lesson(
        "12.1 Foundations",
        "12_1_foundations.ipynb",
        (
            "expected_value",
            "discounted_return",
            "bellman_backup",
            "policy_iteration",
            "q_learning_update",
            "epsilon_greedy_probabilities",
            "q_learning",
            "softmax_actor_update",
            "clipped_objective",
            "kl_divergence",
            "ucb_scores",
            "bandit_loop",
        ),
    ),
    Lesson(
        "Maze experiments",
        "maze_experiments.ipynb",
        (
            "first_visit_returns",
            "td_update",
            "sarsa_update",
            "monte_carlo_control",
            "sarsa",
            "standard_error",
        ),
    ),
    Lesson(
        "Queue experiments",
        "queue_experiments.ipynb",
        ("freed_chances", "threshold_action", "my_queue", "differential_sarsa_update"),
    ),
    Lesson(
        "12.3 CartPole",
        "12_3_cartpole.ipynb",
        (
            "discounted_returns",
            "actor_loss",
            "td_advantages",
            "gae",
            "critic_loss",
            "ppo_loss",
            "ppo",
        ),
    ),
    Lesson(
        "12.2 Optimization",
        "12_2_optimization.ipynb",
        ("nearest_city", "city_probabilities", "shared_baseline", "waiting_reward"),
    ),
    Lesson(
        "12.4 Mobile network",
        "12_4_mobile_network.ipynb",
        ("shared_rates", "strongest_cell", "link_need", "contribution"),
    ),
    Lesson(
        "12.5 Truck selection",
        "12_5_truck_selection.ipynb",
        ("epsilon_greedy", "linucb", "label", "ips", "doubly_robust"),
        has_challenge=False,
    ),
    Lesson(
        "Deep Q-learning",
        "deep_q_learning.ipynb",
        (
            "semi_gradient_update",
            "dqn_targets",
            "td_loss",
            "double_targets",
            "dqn",
            "conservative_penalty",
        ),
    ),
    Lesson(
        "Continuous control",
        "continuous_control.ipynb",
        (
            "gaussian_log_prob",
            "gaussian_entropy",
            "riccati_step",
            "policy_gradient",
            "squashed_log_prob",
        ),
    ),
    Lesson(
        "Language models",
        "language_models.ipynb",
        (
            "preference_loss",
            "optimal_policy",
            "penalised_rewards",
            "grpo",
            "k3",
            "group_advantages",
            "dpo_loss",
        ),
    ),
)


def lesson_with(checked: Collection[str]) -> Lesson | None:
    """The lesson to which most of these exercises belong, if any of them belongs to one."""

    def shared(lesson: Lesson) -> int:
        return sum(name in checked for name in lesson.exercises)

    best = max(LESSONS, key=shared)
    return best if shared(best) else None
