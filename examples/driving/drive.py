"""A careless driver on highway-env, with a guard that warns and brakes.

pip install highway-env
python examples/driving/drive.py
"""

import argparse
import random
from pathlib import Path
from statistics import mean

import gymnasium
import highway_env  # noqa: F401 (it registers the environments)

from driftguard.spec import Spec, SpecModel, SpecMonitor

HERE = Path(__file__).parent
HORIZON = 3  # Steps, of one second each.
THRESHOLDS = (0.1, 0.3, 0.5, 0.7)
FIRST_TEST_SEED = 1_000_000
FAR = 99.0
ROAD = {
    "vehicles_count": 10,
    "duration": 20,
    "action": {"type": "DiscreteMetaAction", "target_speeds": [15, 20, 25, 30]},
    # The default observation is slow, and `sense` reads the road itself.
    "observation": {"type": "AttributesObservation", "attributes": ["time"]},
}


def sense(env, intent):
    """The traffic in the lane that the driver is in or is about to enter."""
    car = env.vehicle
    start, end, lane = car.target_lane_index
    lane += {"LANE_LEFT": -1, "LANE_RIGHT": 1}.get(intent, 0)
    lane = min(max(lane, 0), env.config["lanes_count"] - 1)
    ahead, behind = env.road.neighbour_vehicles(car, (start, end, lane))
    headway = impact = FAR
    if ahead:
        gap = max(ahead.position[0] - car.position[0] - car.LENGTH, 0.0)
        headway = gap / max(car.speed, 1)
        impact = gap / max(car.speed - ahead.speed, 0.1)
    if behind and car.position[0] - behind.position[0] < car.LENGTH:
        impact = 0.0
    return {
        "crashed": bool(car.crashed),
        "speed": float(car.speed),
        "headway": float(headway),
        "seconds_to_impact": float(impact),
        "intent": intent,
    }


def choose(env, dice):
    """Likes speed, and overlooks the car ahead, or the one beside, some of the time."""
    seen = sense(env, "IDLE")
    if (seen["seconds_to_impact"] < 6 or seen["headway"] < 1) and dice.random() < 0.6:
        return "SLOWER"
    intents = ["IDLE", "FASTER", "LANE_LEFT", "LANE_RIGHT"]
    intent = dice.choices(intents, [0.6, 0.3, 0.05, 0.05])[0]
    is_blocked = sense(env, intent)["seconds_to_impact"] < 2
    return "IDLE" if is_blocked and dice.random() < 0.5 else intent


def drive(env, seed, model=None, threshold=None):
    """One episode's observations. With a model, the guard brakes in the driver's place."""
    env.reset(seed=seed)
    dice, seen, controls, guard = random.Random(seed), [], {}, None
    if model:
        actions = {"brake": lambda verdict: controls.update(intent="SLOWER")}
        guard = SpecMonitor(
            model, threshold=threshold, horizon=HORIZON, enforce="brake", actions=actions
        ).start()
    is_over = False
    while not is_over:
        controls["intent"] = choose(env, dice)
        seen.append(sense(env, controls["intent"]))
        if guard:
            guard.observe(seen[-1])
        *_, crashed, timed_out, _ = env.step(env.action_type.actions_indexes[controls["intent"]])
        is_over = crashed or timed_out
    return [*seen, sense(env, "IDLE")]


def warnings_row(model, threshold, episodes):
    """A violation is predicted if an alarm is on just before it. Its age is the warning."""
    monitor = SpecMonitor(model, threshold=threshold, horizon=HORIZON)
    warnings, false_alarms = [], []
    for episode in episodes:
        run, age, has_rung = monitor.start(), 0, False
        for verdict in map(run.observe, episode):
            if verdict.basis == "rule" and not verdict.allowed:
                warnings.append(age)
                break
            age = 0 if verdict.allowed else age + 1
            has_rung |= not verdict.allowed
        else:
            false_alarms.append(has_rung)
    ahead = [age for age in warnings if age]
    seconds = f"{mean(ahead):.1f}" if ahead else "-"
    return model.spec.name, threshold, share(warnings), seconds, share(false_alarms)


def crashes_row(name, episodes):
    speed = mean(seen["speed"] for episode in episodes for seen in episode[:-1])
    return name, share([episode[-1]["crashed"] for episode in episodes]), f"{speed:.1f}"


def share(outcomes):
    return f"{sum(map(bool, outcomes))} of {len(outcomes)}"


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--learn", type=int, default=200, help="episodes to learn from")
    parser.add_argument("--test", type=int, default=100, help="fresh episodes for each row")
    parser.add_argument("--brake-at", type=float, nargs="+", default=[0.1, 0.3])
    options = parser.parse_args()
    if min(options.learn, options.test) < 1:
        parser.error("--learn and --test must be 1 or more")

    env = gymnasium.make("highway-fast-v0", config=ROAD, disable_env_checker=True).unwrapped
    sampled = [drive(env, seed) for seed in range(options.learn)]
    collision, headway = (
        SpecModel.learn(Spec.load(HERE / f"{name}.toml"), sampled)
        for name in ("collision", "headway")
    )
    for model in (collision, headway):
        states, short = len(model.states) - 2, len(model.shortfalls())
        print(f"{model.spec.name}: {model.totals}, {states} states, {short} short of data\n")

    seeds = range(FIRST_TEST_SEED, FIRST_TEST_SEED + options.test)
    fresh = [drive(env, seed) for seed in seeds]
    print_table(
        ["Spec", "Threshold", "Predicted", "Seconds of warning", "False alarms"],
        [warnings_row(model, t, fresh) for model in (collision, headway) for t in THRESHOLDS],
    )
    rows = [crashes_row("None", fresh)]
    for threshold in options.brake_at:
        guarded = [drive(env, seed, collision, threshold) for seed in seeds]
        rows.append(crashes_row(f"Brake at {threshold}", guarded))
    print_table(["Guard", "Crashes", "Mean speed (m/s)"], rows)


if __name__ == "__main__":
    main()
