version: v2
lint:
  use: [STANDARD]
  except:
    # Every family shares one Predict and one Sample, and a Get answers with the thing itself.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
