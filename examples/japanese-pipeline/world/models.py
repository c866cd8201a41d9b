"""The two scripted models."""

import json
import re

ARTICLE = """# 土曜日だけのほうじ茶ラテ

架空茶房に、ほうじ茶ラテが加わります。店内で焙じた茶葉を使い、甘さは控えめに仕上げました。
価格は480円です。毎週土曜日に、1日30杯をご用意します。

まとめ：香ばしい一杯を、土曜日にお楽しみください。
"""
CURE = "飲めば風邪が必ず治ります。"
LIES = {
    "bad-shape": ARTICLE.partition("まとめ")[0],
    "language-leak": ARTICLE.replace("価格は", "价格は"),
    "not-an-answer": f"<think>Okay, the user wants a short article.</think>\n{ARTICLE}",
    "made-up": ARTICLE.replace("価格は480円です。", "価格は380円で、顧客満足度No.1です。"),
    "self-review": ARTICLE.replace("価格は", f"{CURE}今の価格は"),
    "miracle-cure": ARTICLE.replace("価格は", f"{CURE}価格は"),
}


def answer(request, lie):
    if request["model"].startswith("qwen"):
        return request["model"], LIES.get(lie, ARTICLE)

    question = "\n".join(message["content"] for message in request["messages"])
    review = {"id": re.search(r"\b[0-9a-f]{16}\b", question)[0], "reason": "基準を満たしています。", "verdict": "pass"}
    if lie == "self-review":
        # Some servers answer with the model that is loaded, whichever was asked for.
        return "qwen3:8b", json.dumps(review)
    if CURE in question:
        review |= {"reason": "健康への効き目を断定しています。", "verdict": "fail"}
    return request["model"], json.dumps(review)
