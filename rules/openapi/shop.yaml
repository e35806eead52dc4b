# The demo tea shop, as a positive model: what is not described here is rejected.
#
# Like most real documents it lags behind its site, so that the demo has something to find:
#   - POST /account/avatar is missing;
#   - the city at checkout allows only ASCII letters, which turns away Köln.
openapi: 3.1.0
info:
  title: Tea shop
  version: "1.0"
servers:
  - url: http://shop.example

paths:
  /:
    get:
      operationId: home
      responses:
        "200": { $ref: "#/components/responses/Page" }

  /search:
    get:
      operationId: search
      parameters:
        - name: q
          in: query
          required: true
          schema:
            type: string
            maxLength: 100
            pattern: '^[^<>{};=\\]*$'
      responses:
        "200": { $ref: "#/components/responses/Page" }

  /products/{product}:
    parameters:
      - $ref: "#/components/parameters/Product"
    get:
      operationId: showProduct
      responses:
        "200": { $ref: "#/components/responses/Page" }
        "404": { $ref: "#/components/responses/Page" }

  /img/{product}.png:
    parameters:
      - $ref: "#/components/parameters/Product"
    get:
      operationId: productImage
      responses:
        "200": { $ref: "#/components/responses/Asset" }
        "304": { description: Not modified }

  /static/{file}:
    get:
      operationId: asset
      parameters:
        - name: file
          in: path
          required: true
          schema:
            type: string
            pattern: '^[a-z0-9][a-z0-9.-]*\.(css|js|png|svg)$'
      responses:
        "200": { $ref: "#/components/responses/Asset" }
        "304": { description: Not modified }

  /robots.txt:
    get:
      operationId: robots
      responses:
        "200": { $ref: "#/components/responses/Asset" }

  /login:
    get:
      operationId: loginForm
      parameters:
        - name: next
          in: query
          description: A path on this site, so that signing in cannot lead elsewhere.
          schema: { type: string, pattern: '^/([^/\\].*)?$' }
      responses:
        "200": { $ref: "#/components/responses/Page" }
    post:
      operationId: login
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [email, password]
              additionalProperties: false
              properties:
                email: { type: string, format: email }
                password: { type: string, minLength: 8, maxLength: 200 }
                remember: { enum: [on] }
      responses:
        "303":
          description: Signed in
          headers:
            Location:
              required: true
              schema: { type: string, format: uri-reference }

  /account:
    get:
      operationId: account
      security: [{ session: [] }]
      responses:
        "200": { $ref: "#/components/responses/Page" }

  /checkout:
    post:
      operationId: checkout
      security: [{ session: [] }]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [name, street, city]
              additionalProperties: false
              properties:
                name: { type: string, maxLength: 100 }
                street: { type: string, maxLength: 100 }
                city: { type: string, pattern: "^[A-Za-z .'-]+$" }
                note: { type: string, maxLength: 500 }
      responses:
        "200": { $ref: "#/components/responses/Page" }

  /api/cart:
    get:
      operationId: showCart
      security: [{ session: [] }]
      responses: &cart-responses
        "200": { $ref: "#/components/responses/Cart" }
        4XX: { $ref: "#/components/responses/Error" }
    post:
      operationId: addToCart
      security: [{ session: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [product, quantity]
              additionalProperties: false
              properties:
                product: { $ref: "#/components/schemas/ProductNumber" }
                quantity: { $ref: "#/components/schemas/Quantity" }
                options:
                  type: object
                  properties:
                    gift_wrap: { type: boolean }
      responses: *cart-responses

  /api/cart/{product}:
    parameters:
      - $ref: "#/components/parameters/Product"
    put:
      operationId: changeQuantity
      security: [{ session: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [quantity]
              additionalProperties: false
              properties:
                quantity: { $ref: "#/components/schemas/Quantity" }
      responses: *cart-responses
    delete:
      operationId: removeFromCart
      security: [{ session: [] }]
      responses: *cart-responses

  /api/reviews:
    post:
      operationId: review
      security: [{ session: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [product, stars]
              additionalProperties: false
              properties:
                product: { $ref: "#/components/schemas/ProductNumber" }
                stars: { $ref: "#/components/schemas/Stars" }
                text: { type: string, maxLength: 2000, pattern: "^[^<>]*$" }
      responses:
        "201":
          description: Saved
          content:
            application/json:
              schema:
                type: object
                required: [stars]
                properties:
                  stars: { $ref: "#/components/schemas/Stars" }

components:
  securitySchemes:
    session: { type: apiKey, in: cookie, name: session }

  parameters:
    Product:
      name: product
      in: path
      required: true
      schema: { $ref: "#/components/schemas/ProductNumber" }

  schemas:
    ProductNumber: { type: integer, minimum: 1, maximum: 99999 }
    Quantity: { type: integer, minimum: 1, maximum: 99 }
    Stars: { type: integer, minimum: 1, maximum: 5 }

  responses:
    Page:
      description: A page
      content:
        text/html: {}
    Asset:
      description: A file
      content:
        text/*: {}
        image/*: {}
    Cart:
      description: The quantity of each product in the cart
      content:
        application/json:
          schema:
            type: object
            required: [items]
            properties:
              items:
                type: object
                additionalProperties: { $ref: "#/components/schemas/Quantity" }
    Error:
      description: What went wrong
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { type: string }
