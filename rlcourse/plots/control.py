"""Pictures for continuous control: Gaussian policies, the regulator's landscape, the pendulum."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Circle
from numpy.typing import NDArray

from ..algorithms.control import episode_cost, gain_cost, riccati
from ..envs.control import MAX_SPEED, MAX_TORQUE, Regulator, observation_of, swing, wrapped
from .marks import SCENERY
from .style import BLUE, DIVERGING, FAINT, GREEN, GREY, INK, ORANGE, PAPER, PURPLE

Act = Callable[[NDArray], NDArray]
GAINS, SIGMAS = (-0.2, 2.2), (0.0, 1.3)  # the part of the landscape that is drawn
COLORS = {"hand-made": GREEN, "value iteration": INK, "PPO": BLUE}


def hills(axes: Any, reward: Callable, paths: Mapping[str, NDArray]) -> None:
    """A reward of one action, and μ and σ in training. A path array is seeds × updates × (μ, σ)."""
    actions = np.linspace(-3, 5, 400)
    axes[0].fill_between(actions, reward(actions), color=FAINT, label="reward")
    for (name, runs), color in zip(paths.items(), [ORANGE, BLUE, GREEN, PURPLE], strict=False):
        mean, sigma = runs[0, -1]
        bell = np.exp(-0.5 * ((actions - mean) / sigma) ** 2)
        axes[0].plot(actions, bell, color=color, label=name)
        axes[1].plot(runs[..., 0].T, color=color, linewidth=1, alpha=0.7)
        axes[2].plot(runs[..., 1].T, color=color, linewidth=1, alpha=0.7)
    axes[0].set(title="Where the policy ends", xlabel="action", ylim=(0, 1.5), yticks=[0, 0.5, 1])
    axes[0].set_ylabel("reward; density ÷ its peak")
    axes[0].legend(ncols=2, loc="upper left", fontsize=8, handlelength=1, columnspacing=1)
    axes[1].set(title="The mean μ", xlabel="update")
    axes[2].set(title="The deviation σ", xlabel="update", ylim=(0, None))


def landscape(ax: Axes, regulator: Regulator) -> None:
    """The exact cost of an episode for each gain and σ, on a regulator with one state variable."""
    gains, sigmas = np.linspace(*GAINS, 97), np.linspace(*SIGMAS, 66)
    costs = np.column_stack([episode_cost(regulator, gain, sigmas) for gain in gains])
    best_gain, best_cost = (value.item() for value in riccati(regulator))
    levels = [cost for cost in (2, 3, 5, 10, 20, 50, 100) if cost > best_cost]
    shades = LinearSegmentedColormap.from_list("costs", [PAPER, "#A9B6C4"])
    bands = [costs.min(), *levels]
    ax.contourf(gains, sigmas, costs, bands, cmap=shades, norm=LogNorm(), extend="max")
    lines = ax.contour(gains, sigmas, costs, levels, colors=GREY, linewidths=0.5)
    for label in ax.clabel(lines, fmt="%g", fontsize=8, colors=INK):
        label.set_gid(SCENERY)
    ax.plot(best_gain, 0, "*", color=INK, markersize=12, clip_on=False, zorder=4)
    ax.axvline(best_gain, color=INK, linestyle=(0, (4, 3)), linewidth=1.1)
    ax.set(xlim=GAINS, ylim=SIGMAS, xlabel="gain K", ylabel="standard deviation σ")


def gain_paths(ax: Axes, regulator: Regulator, paths: NDArray) -> None:
    """Paths, seeds × updates × (K₁, K₂), around the gains that cost at most 1% more than K*."""
    K, P = riccati(regulator)
    first, second = (np.linspace(0, 1.7 * gain, 36) for gain in K[0])
    costs = np.array([[gain_cost(regulator, [a, b]) for a in first] for b in second])
    excess = 100 * (np.minimum(costs / np.trace(P), 10) - 1)
    lines = ax.contour(first, second, excess, [1, 10, 50], colors=GREY, linewidths=0.7)
    ax.clabel(lines, fmt="+%g%%", fontsize=8, colors=INK)
    ax.plot(paths[..., 0].T, paths[..., 1].T, color=PURPLE, linewidth=1, alpha=0.6)
    ax.plot(*K[0], "*", color=INK, markeredgecolor=PAPER, markersize=13)
    ax.set(xlabel="gain on position", ylabel="gain on velocity")


def pendulum_frame(ax: Axes) -> None:
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    ax.add_patch(Circle((0, 0), 1, fill=False, color=FAINT))
    ax.plot([0, 0], [0, 1.15], color=GREY, linestyle=(0, (4, 3)), linewidth=1)
    ax.set_axis_off()


def pendulum(ax: Axes, angle: float, torque: float = 0, alpha: float = 1) -> None:
    """The rod, and an arrow for the torque. As in Gymnasium, positive is anticlockwise."""
    tip = -np.sin(angle), np.cos(angle)
    rod: dict[str, Any] = {"linewidth": 7, "solid_capstyle": "round", "alpha": alpha}
    ax.plot([0, tip[0]], [0, tip[1]], color=INK, **rod)
    ax.plot(0, 0, "o", color=PAPER, markersize=3.5)
    if abs(torque) > 0.1:
        arc = angle + np.linspace(0, 0.6 * torque, 20)
        color = BLUE if torque > 0 else ORANGE
        ax.plot(-0.55 * np.sin(arc), 0.55 * np.cos(arc), color=color, linewidth=2.2, zorder=1.5)
        head = (3, 0, np.degrees(arc[-1]) + 90 * np.sign(torque))
        ax.plot(-0.55 * np.sin(arc[-1]), 0.55 * np.cos(arc[-1]), marker=head, color=color, ms=9)


def phase_frame(ax: Axes) -> None:
    """Axes for the pendulum's states, with upright in the middle."""
    ax.set(xlim=(-180, 180), ylim=(-MAX_SPEED, MAX_SPEED), xticks=[-180, -90, 0, 90, 180])
    ax.set(xlabel="angle from upright, degrees", ylabel="angular velocity, rad/s")


def torque_table(act: Act) -> NDArray:
    """The torque that `act` applies on a grid of velocities × angles, for `torque_map`."""
    centres = np.arange(-63, 64, 2) / 64
    angle, velocity = np.meshgrid(np.pi * centres, MAX_SPEED * centres)
    torques = act(observation_of(angle.ravel(), velocity.ravel()))
    return np.reshape(torques, angle.shape)


def torque_map(ax: Axes, table: NDArray) -> AxesImage:
    extent = (-180, 180, -MAX_SPEED, MAX_SPEED)
    colors: dict[str, Any] = {"cmap": DIVERGING, "vmin": -MAX_TORQUE, "vmax": MAX_TORQUE}
    return ax.imshow(table, extent=extent, origin="lower", aspect="auto", **colors)


def phase_path(ax: Axes, angles: NDArray, velocities: NDArray) -> None:
    """A trajectory, with a dot on its last state. It leaves at ±180° and returns opposite."""
    degrees = np.degrees(wrapped(angles))
    path = np.column_stack([degrees, velocities])
    for i in np.flatnonzero(abs(np.diff(degrees)) > 180)[::-1]:
        edge = np.copysign(180, degrees[i])
        to_edge, from_edge = 180 - abs(degrees[i : i + 2])
        share = to_edge / max(to_edge + from_edge, 1e-9)
        velocity = velocities[i] + share * (velocities[i + 1] - velocities[i])
        path = np.insert(path, i + 1, [(edge, velocity), (np.nan, np.nan), (-edge, velocity)], 0)
    ax.plot(*path.T, color=INK, linewidth=1)
    ax.plot(*path[-1], "o", color=INK, markeredgecolor=PAPER, clip_on=False)


def policies(axes: Any, controllers: Mapping[str, Act]) -> None:
    """A map of each controller's torque, with its trajectory from hanging at rest."""
    for ax, (name, act) in zip(axes, controllers.items(), strict=True):
        image = torque_map(ax, torque_table(act))
        angle, velocity = np.array([np.pi]), np.array([0.0])
        states = []
        for _ in range(120):
            states.append((angle[0], velocity[0]))
            angle, velocity, _ = swing(angle, velocity, act(observation_of(angle, velocity))[:, 0])
        phase_path(ax, *np.transpose(states))
        phase_frame(ax)
        ax.set_title(name)
        ax.label_outer()
    axes[0].figure.colorbar(image, ax=axes, label="torque, N m", pad=0.02, ticks=[-2, 0, 2])


def returns_by_start(ax: Axes, angles: NDArray, returns: Mapping[str, NDArray]) -> None:
    """A mark for each episode and controller, placed by how far from upright it started."""
    for (name, values), marker in zip(returns.items(), "s_o^v", strict=False):
        size = 7 if marker == "_" else 4
        style: dict[str, Any] = {"color": COLORS.get(name), "markersize": size, "mfc": "none"}
        ax.plot(np.degrees(abs(angles)), values, marker, label=name, **style)
    ax.set(xlabel="first angle from upright, degrees", ylabel="return", xticks=range(0, 181, 45))
    ax.legend(loc="lower left")
