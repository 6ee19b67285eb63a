"""A scripted loopback server in the place of the vendors' model APIs. No model is involved.

The self-test and our own tests run the real CLIs against it.
"""
