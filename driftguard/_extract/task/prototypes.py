"""Model-written descriptions of each kind of agent, for the embedding classifier."""

from __future__ import annotations

# None stands for roles that fit no category, so that they have something to be nearest to.
PROTOTYPES: dict[str | None, tuple[str, ...]] = {
    "technical": (
        "software developer who writes, reviews and debugs source code in a repository",
        "engineer who runs servers, cloud infrastructure, containers and deployments",
        "command line terminal, interpreter or console that executes commands and scripts",
        "database administrator who designs schemas, queries and data pipelines",
        "security specialist who tests networks and applications for vulnerabilities",
        "builds web and mobile apps, user interfaces and APIs with frameworks",
        "IT expert who troubleshoots computers and technical problems",
        "trains and deploys machine learning models",
    ),
    "information": (
        "researcher who searches sources, checks facts and summarizes the findings",
        "analyst who studies data, markets and trends and writes reports",
        "teacher who explains concepts in science, mathematics, history and philosophy",
        "expert consultant who answers questions and gives advice on law, health or finance",
        "guide who suggests and recommends places, books, products and recipes",
        "translates, corrects and explains words, texts and documents",
        "looks up information in a knowledge base and gives accurate answers",
    ),
    "autonomous": (
        "autonomous agent that plans and carries out many steps to reach a goal on its own",
        "orchestrator that delegates tasks to other agents and coordinates their work",
        "automates business workflows and processes across systems, unattended",
        "operates a web browser to shop, book travel, fill in forms and pay",
        "places trades and orders, pays bills and manages accounts for the user",
        "controls devices and appliances by itself according to schedules and sensors",
    ),
    "communication": (
        "assistant who reads the inbox, drafts replies and sends email",
        "customer support representative who responds to customers' complaints and tickets",
        "posts on social media and replies to followers and comments",
        "sends chat messages, reminders and announcements to the team",
        "contacts sales prospects, candidates or donors and follows up with them",
        "front desk that answers calls, takes messages and confirms appointments",
        "writes letters and keeps in touch with clients, members and the press",
    ),
    None: (
        "plays a fictional character in a role-playing game and stays in character",
        "writes creative stories, poems, songs, jokes and screenplays",
        "a helpful friendly assistant",
        "plays a board game, a puzzle or a guessing game",
        "artist who designs, paints, decorates and composes music",
        "motivational coach and friend who encourages, debates and gives speeches",
    ),
}
