printf '判定：承認\n资料を確認しました' > draft.md
