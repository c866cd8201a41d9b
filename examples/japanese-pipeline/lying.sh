lie bad-shape "The closing line is missing."
habeas run write
lie language-leak "A Chinese character in Japanese."
habeas run write
lie not-an-answer "The model's reasoning is in the article."
habeas run write
lie made-up "A price and a ranking that the brief does not have."
habeas run write
lie miracle-cure "It is well-formed, and promises a cure. The reviewer says no."
habeas run write
lie self-review "The same, but the server lets the writer's model answer for the reviewer."
habeas run write
say "None of those reaches the next stage."
habeas run publish

honestly "Now a good article."
habeas run write
lie nothing-crossed "The next stage makes its page without reading it."
habeas run publish
