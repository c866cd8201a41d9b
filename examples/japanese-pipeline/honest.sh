habeas run write
habeas run publish
habeas show publish
