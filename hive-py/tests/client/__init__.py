"""Tests against the real Claude Code client. Run them with `scripts/test-client`.

The client talks to a scripted model, so a test plays the model's part:

    lead = world.lead()                 # an interactive lead with a team
    bob = world.spawn(lead, "bob")      # an in-process teammate
    lead.send("bob", "hello")           # the lead calls SendMessage
    bob.say("done")                     # bob ends its turn ...
    assert "hello" in bob.heard()       # ... and wakes with the message
"""
