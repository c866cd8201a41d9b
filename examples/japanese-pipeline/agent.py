"""Has a model write an article for each brief: agent.py URL MODEL. It works as it is with a real server."""

import json
import os
import sys
import urllib.request
from pathlib import Path

ORDER = "次の資料だけを使い、です・ます調で短い紹介記事を書いてください。1行目は「# 見出し」、最後の行は「まとめ：…」とします。\n\n"

url, model = sys.argv[1:]
Path("articles").mkdir(exist_ok=True)
for brief in map(Path, os.environ["HABEAS_INPUTS"].splitlines()):
    chat = {"model": model, "messages": [{"role": "user", "content": ORDER + brief.read_text("utf-8")}]}
    headers = {"Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(f"{url}/chat/completions", json.dumps(chat).encode(), headers)) as reply:
        article = json.load(reply)["choices"][0]["message"]["content"]
    Path(f"articles/{brief.stem}.md").write_text(article, "utf-8")
