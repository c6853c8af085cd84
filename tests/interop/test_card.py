"""Discovery."""


def test_the_card_describes_the_agent(client):
    card = client.card()
    assert card["name"] == "scenario"
    assert card["description"] == "Plays the scenario that a message names"
    assert card["capabilities"]["streaming"] is True
    assert card["skills"]


def test_the_card_offers_the_clients_version_at_the_servers_address(client):
    card = client.card()
    interface = card if client.version == "0.3" else card["supportedInterfaces"][0]
    assert interface["protocolVersion"].startswith(client.version)
    assert interface["url"].startswith(client.url)
