"""Steps of the dc_frank_wolfe study."""
