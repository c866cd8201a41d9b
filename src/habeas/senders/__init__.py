"""The kinds of action, one file each, beside what they share. `habeas.model.sends` has their interface."""

from typing import TYPE_CHECKING

from habeas.model.family import Family

if TYPE_CHECKING:
    from habeas.model.sends import Sender

KINDS: "Family[type[Sender]]" = Family(
    "habeas.senders",
    {
        "webhook": "habeas.senders.webhook:Webhook",
        "discord": "habeas.senders.discord:Discord",
        "slack": "habeas.senders.slack:Slack",
        "telegram": "habeas.senders.telegram:Telegram",
        "ntfy": "habeas.senders.ntfy:Ntfy",
        "email": "habeas.senders.email:Email",
        "upload": "habeas.senders.upload:Upload",
        "command": "habeas.senders.command:Command",
        "mcp": "habeas.senders.mcp:Mcp",
        "apprise": "habeas.senders.apprise:Apprise",
    },
)
