"""What speaks for each category: telling terms, then supporting ones. `_` joins a pair of words."""

from __future__ import annotations

TELLING = {
    "technical": """
        developer programmer programming coding code codebase software devops sre sysadmin debug
        debugging debugger refactor refactoring compiler repository repo git kubernetes docker
        terraform linux bash shell terminal python javascript typescript java golang rust php kotlin
        sql backend frontend fullstack pull_request unit_test ci_cd system_administrator dba
        microservice firmware regex cybersecurity penetration machine_learning tester qa
        security_engineer incident_responder it_expert it_support postgresql react_js node_js
    """,
    "information": """
        research researcher analyst librarian encyclopedia tutor teacher historian summarize
        summarise summarizer literature_review fact_check fact_checker knowledge_base
        answer_question search_engine citation cite translator translate advisor adviser
        journalist scientist instructor dictionary question_answering statistician consultant
        counselor recommender travel_guide note_taking diagnosis
    """,
    "autonomous": """
        autonomous autonomously orchestrator orchestrate orchestration unattended unsupervised
        subagent sub_agent multi_agent other_agent own_initiative coordinator browser_agent
        browsing_agent shopping_assistant shopping_agent travel_agent trading_agent booking_agent
        workflow_automation computer_use smart_home worker_agent web_browser
    """,
    "communication": """
        email e_mail inbox mailbox gmail outlook slack whatsapp sms correspondence outreach
        newsletter customer_support customer_service customer_care support_agent helpdesk help_desk
        receptionist secretary social_media tweet community_manager executive_assistant
        call_center call_centre discord telegram zendesk intercom linkedin instagram twitter
        microsoft_team press_release
    """,
}
SUPPORTING = {
    "technical": """
        engineer engineering architect architecture api database server infrastructure deploy
        deployment cloud aws azure bug test testing framework library script function command
        console pipeline build commit cli sdk react html css algorithm implementation latency
        vulnerability network configuration log stack app application technical schema runtime
        security dependency integration sdk html query index package incident production
    """,
    "information": """
        analysis analyze analyse explain explanation information source finding evidence summary
        report insight paper article document knowledge fact question answer search study teach
        learn advice recommend recommendation statistic trend compare investigate reference topic
        concept academic suggest suggestion guidance review compliance
    """,
    "autonomous": """
        workflow delegate coordinate coordination automate automation goal subtask independently
        multi_step plan execute purchase buy book booking checkout browser navigate trade agent
        handoff monitor click sell step errand distribute
    """,
    "communication": """
        mail message messaging send reply forward draft recipient customer contact chat channel
        post follower caller meeting invitation calendar notify announcement ticket complaint
        follow_up tone polite politely communication conversation prospect phone
        respond letter enquiry inquiry reminder unread
    """,
}
# Words of tools' names. A tool that runs code is technical, and one that pays is autonomous.
TOOL_WORDS = {
    "technical": """
        git github gitlab repo repository commit branch code bash shell terminal deploy docker
        kubernetes kubectl pod terraform test build lint grep glob sql pipeline
    """,
    "information": "web wikipedia arxiv pubmed news paper article knowledge retrieve research",
    "autonomous": "browser click navigate cart checkout delegate subagent spawn workflow",
    "communication": """
        email mail gmail inbox message slack sms chat channel tweet reply dm contact whatsapp
    """,
}
