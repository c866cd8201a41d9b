"""The next stage, scripted: a page for each article."""

import html

from scripted import INPUTS, LIE, write

for article in INPUTS:
    text = "まとめ：本日の新着記事です。" if LIE == "nothing-crossed" else article.read_text("utf-8")
    write(f"site/{article.stem}.html", f'<!doctype html>\n<meta charset="utf-8">\n<pre>{html.escape(text)}</pre>\n')
print("公開しました。")
